// driver.mjs CLIENT NODES CLUSTER TENANT TOKEN: ioredis or node-redis, driven as tests/system/stock_clients.py describes.
import { createInterface } from "node:readline";

const [name, list, ...login] = process.argv.slice(2);
const nodes = list.split(",").map(node => node.split(":")).map(([host, port]) => ({ host, port: Number(port) }));

async function open() {
  if (name === "sharded-ioredis") {
    const { connect, call } = await import("./ioredis_sharded.mjs");
    const cluster = await connect(nodes, ...login.slice(1));
    return (_, words) => call(cluster, words[1], ...words);
  }
  const { connect } = await import(name === "ioredis" ? "./ioredis_cluster.mjs" : "./node_redis_cluster.mjs");
  const clients = await connect(nodes, ...login);
  return (route, words) =>
    name === "ioredis" ? clients[route].call(...words) : clients[route].sendCommand(route === "follower", words);
}

const send = await open();
console.log("ready");
for await (const line of createInterface({ input: process.stdin })) {
  const [route, ...words] = line.split(" ");
  try {
    await send(route, words);
    console.log("ok");
  } catch (error) {
    console.log(JSON.stringify(String(error)));
  }
}
