// with_node_redis.mjs PORT: hotshelf through node-redis. It speaks RESP3, so a map is an object.
import { createClient } from "redis";

const client = createClient({ socket: { host: "127.0.0.1", port: Number(process.argv[2]) } });
await client.connect();
console.log("orders:", await client.zIncrBy("orders", 3, "rider-1"));

await client.sendCommand(["COUPON.DEFINE", "lunch", "STOCK", "1", "AMOUNT", "500"]);
for (const user of ["user-1", "user-2"]) {
  try {
    /** @type {{id: number}} */
    const grant = await client.sendCommand(["COUPON.CLAIM", "lunch", user, "ID", "tap-1"]);
    console.log(`${user}: grant ${grant.id}`);
  } catch (refusal) {
    console.log(`${user}: ${/** @type {Error} */ (refusal).message.split(" ")[0]}`);
  }
}
await client.close();
