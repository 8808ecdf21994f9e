"""What the command line and the magics can do, written once."""
