"""`dlgt top`: the dashboard. Only that command loads Textual."""
