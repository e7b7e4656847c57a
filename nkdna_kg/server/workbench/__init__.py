"""The workbench: a fixed page whose scripts fetch HTML that is made in the server's workers."""

from nkdna_kg.server.workbench.routes import ROUTES

__all__ = ["ROUTES"]
