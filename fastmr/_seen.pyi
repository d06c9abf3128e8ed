from typing import final

@final
class Seen:
    def __init__(self, size: int) -> None: ...
