"""The package's exceptions."""


class Error(Exception):
    """The base of the others."""


class RulesError(Error):
    """Rules could not be read or compiled, or none loaded."""


class SettingError(Error, ValueError):
    """A variable, setting, filter or other argument has a wrong value."""


class CaptureError(Error):
    """Some captures could not be read. The message has a line for each, and the others were scanned."""


class OutputError(Error):
    """Events could not be written."""


class NidsdWarning(UserWarning):
    """Something that may cost alerts, such as a skipped rule or a capture that is cut off."""
