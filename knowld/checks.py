"""One line of `knowlctl doctor`."""

import msgspec


class Check(msgspec.Struct):
    name: str
    detail: str
    remedy: str = ""  # only a fault has one

    @staticmethod
    def failed(name: str, error: Exception) -> "Check":
        """Our errors give the cause, then the remedy."""
        cause, _, remedy = str(error).rpartition("; ")
        return (
            Check(name, cause, remedy) if cause else Check(name, remedy, "put that right, and run this again")
        )
