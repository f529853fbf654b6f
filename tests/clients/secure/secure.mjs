// secure.mjs PORT CA TOKEN: ioredis adds 1 to a score over TLS, as the tenant shop, and prints the set's size.
import { readFileSync } from "node:fs";
import { Redis } from "ioredis";

const [port, ca, password] = process.argv.slice(2);
const client = new Redis({ host: "localhost", port: Number(port), username: "shop", password,
                           tls: { ca: readFileSync(ca) }, retryStrategy: null });
await client.zincrby("clients", 1, "ioredis");
console.log(await client.zcard("clients"));
await client.quit();
