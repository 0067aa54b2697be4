"""The four interfaces that plugins implement."""
