"""The exceptions for what a user can put right."""


class UserError(ValueError):
    """A bad file, setting or model. The message is one line and names the cause."""


class ServerError(UserError):
    """A call to a remote model failed."""


class ModelNotFoundError(ServerError):
    """The server has no such model or version."""


class ServerUnavailableError(ServerError):
    """After retries, the server is still unreachable, untrusted, stopping or overloaded."""


class DeadlineError(ServerError):
    """No answer came in time."""


class RequestRefusedError(ServerError):
    """The request is too large, or the model lacks its signature."""
