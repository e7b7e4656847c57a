"""The nk: functions, query guards and query workers."""
