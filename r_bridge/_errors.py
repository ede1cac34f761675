"""What can go wrong between Python and R."""


class RError(RuntimeError):
    """R could not do what was asked."""


class RNotFoundError(RError):
    """There is no R that works. The message gives the cure."""


class RCrashError(RError):
    """The R process died during a call. The next call starts a new one."""


class RInstallError(RError):
    """The private runtime could not be installed."""


class RWarning(UserWarning):
    """A warning that R raised during a call."""
