import { Cluster, Command } from "ioredis";

/**
 * @param {{host: string, port: number}[]} nodes
 * @param {string} tenant
 * @param {string} token
 */
export async function connect(nodes, tenant, token) {
  const cluster = new Cluster(nodes, {
    lazyConnect: true,
    retryDelayOnFailover: 0, // any more, and it resends writes
    retryDelayOnMoved: 20,
    slotsRefreshInterval: 1000, // nothing else then finds a new leader
    redisOptions: {
      username: tenant, password: token, connectTimeout: 1000, commandTimeout: 3000, socketTimeout: 3000,
      autoResendUnfulfilledCommands: false,
    },
  });
  cluster.on("error", error => console.error(error.message));
  await cluster.connect();
  return cluster;
}

/**
 * Sends one of hotshelf's own commands to the shard of `key`, which is its user or board.
 * @param {Cluster} cluster
 * @param {string} key
 * @param {string} name
 * @param {(string | number)[]} args
 */
export function call(cluster, key, name, ...args) {
  const command = new Command(name, args, { replyEncoding: "utf8" });
  command.getKeys = () => [key];
  return cluster.sendCommand(command);
}
