import { createSentinel } from "redis";

/**
 * Returns a client of the leader, and one that reads from the followers.
 * @param {{host: string, port: number}[]} nodes
 * @param {string} cluster
 * @param {string} tenant
 * @param {string} token
 */
export async function connect(nodes, cluster, tenant, token) {
  /** @param {number} socketTimeout counts idle time, so the pings must come sooner */
  const options = socketTimeout => ({
    username: tenant, password: token, pingInterval: 500, socket: { connectTimeout: 2000, socketTimeout },
  });
  /** @param {number} replicaPoolSize */
  const open = replicaPoolSize => createSentinel({
    sentinelRootNodes: nodes, name: cluster, replicaPoolSize,
    sentinelClientOptions: options(1000), nodeClientOptions: options(3000),
    maxCommandRediscovers: 0, // any more, and it resends writes
    scanInterval: 5000, // a busy connection to a frozen node never counts as idle
  }).on("error", error => console.error(String(error))).connect();
  return { leader: await open(0), follower: await open(1) };
}
