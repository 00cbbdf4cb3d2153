"""The broker who hedges informed and uninformed clients. docs/games/broker.md gives the equations."""
