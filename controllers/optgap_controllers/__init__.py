"""The built-in controllers. Their training code is imported late, so that listing them is quick."""
