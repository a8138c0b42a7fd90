"""The service's side of a Python process. It needs Python 3.9, and nothing installed."""
