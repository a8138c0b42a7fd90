"""Opens a server's lifespan before the first call of one of its tools, and closes it with the interpreter."""

import asyncio


class Lifespans:
    def __init__(self):
        # By server, a future of what its lifespan yields.
        self.opened = {}
        self.tasks = []
        self.closing = None

    async def open(self, lifespans):
        """Gives the state of the first, which is the tool's own server. The servers around it open before it."""
        state = {}
        for server, lifespan in reversed(lifespans.items()):
            if lifespan and server not in self.opened:
                self.closing = self.closing or asyncio.Event()
                self.opened[server] = asyncio.get_running_loop().create_future()
                self.tasks.append(asyncio.ensure_future(self.hold(server, lifespan)))
            state = await asyncio.shield(self.opened[server]) if lifespan else {}
        return state

    async def hold(self, server, lifespan):
        """In a task of its own, since anyio demands that one task both enters and leaves a scope."""
        opened = self.opened[server]
        try:
            async with lifespan() as state:
                opened.set_result(state)
                await self.closing.wait()
        except Exception as error:
            # The next call tries again.
            del self.opened[server]
            if opened.done():
                raise
            opened.set_exception(error)

    async def close(self):
        if self.closing:
            self.closing.set()
            await asyncio.wait(self.tasks)
