"""The exception for mistakes that a user can put right."""


class UserError(ValueError):
    """A bad file, setting or model. The message is one line and names the cause."""
