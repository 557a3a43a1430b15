"""The least that a FastAPI service can do: one Redis read a request. Arguments: a Redis URL, a port."""

import sys

import uvicorn
from fastapi import FastAPI, Response
from redis.asyncio import Redis

app = FastAPI()
redis = Redis.from_url(sys.argv[1])


@app.get("/players/{player}")
async def player(player: str):
    grade = await redis.hget("bare", player)
    return Response(grade, 200 if grade else 404, media_type="application/json")


uvicorn.run(app, port=int(sys.argv[2]), access_log=False, log_level="warning")
