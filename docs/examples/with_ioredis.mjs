// with_ioredis.mjs PORT: hotshelf through ioredis, which gives a map as a flat list.
import { Redis } from "ioredis";

/** @param {unknown[]} list */
const fields = list => Object.fromEntries(list.flatMap((key, i) => i % 2 ? [] : [[key, list[i + 1]]]));

const client = new Redis(Number(process.argv[2]), "127.0.0.1");
console.log("orders:", await client.zincrby("orders", 3, "rider-1"));

await client.call("COUPON.DEFINE", "lunch", "STOCK", 1, "AMOUNT", 500);
for (const user of ["user-1", "user-2"]) {
  try {
    const grant = fields(/** @type {unknown[]} */ (await client.call("COUPON.CLAIM", "lunch", user, "ID", "tap-1")));
    console.log(`${user}: grant ${grant.id}`);
  } catch (refusal) {
    console.log(`${user}: ${/** @type {Error} */ (refusal).message.split(" ")[0]}`);
  }
}
await client.quit();
