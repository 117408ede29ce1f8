"""What an exported program is given in place of the parts of the service that it has no use for."""
