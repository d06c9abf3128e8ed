from typing import final

@final
class TablePolicy: ...
