"""Finding scenarios and controllers, identifying their code, and sending them to a job."""
