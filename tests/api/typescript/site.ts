// Compiled against types that are generated from the API's OpenAPI document, and then run.
import createClient from "openapi-fetch";
import type { components, paths } from "./api.js";

declare const process: { argv: string[] };
type Game = components["schemas"]["GameEvent"];

const [baseUrl, token, pool] = process.argv.slice(2);
const api = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });

const game: Game = { id: "g1", pool, player_a: "ann", player_b: "bob", score: 1 };
// @ts-expect-error: the types must still refuse what the API would.
const wrong: Game = { ...game, score: "won" };

await api.POST("/v1/events", { params: { query: { wait: true } }, body: game });
const { data } = await api.GET("/v1/pools/{pool}/players/{player}", {
  params: { path: { pool, player: "ann" } },
});
const grade: number | undefined = data?.grade;
console.log(grade);
