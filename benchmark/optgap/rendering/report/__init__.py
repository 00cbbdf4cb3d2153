"""`optgap report`: one interactive page, LaTeX tables and PDF figures."""
