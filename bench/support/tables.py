"""Print Markdown tables."""


def against(target: float | None, met: bool) -> str:
    return "" if target is None else f"{target:g}" + ("" if met else " MISSED")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
