"""What each command does. An operation returns a plain report and prints nothing."""
