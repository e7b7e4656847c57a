"""The nkdna command. Commands parse, call the API and print."""
