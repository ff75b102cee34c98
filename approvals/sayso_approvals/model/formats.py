"""The version of the format in which Sayso stores its data: in Redis, in the archive and in the trust file."""

FORMAT = 1
