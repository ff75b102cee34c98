class NotRun(Exception):
    """The sandbox could not be set up, so the command was not started. The message gives the cause and the cure."""
