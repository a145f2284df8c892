"""The user that `certify host` plays."""

import asyncio
import os
from urllib.request import urlopen


async def agrees(question: str) -> bool:
    def ask() -> bool:
        with urlopen(os.environ["MCPASSAY_USER_URL"], question.encode()) as answer:
            return bool(answer.read() == b"yes")

    return await asyncio.to_thread(ask)
