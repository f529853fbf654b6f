import { Redis } from "ioredis";

/**
 * Returns a client of the leader, and one that reads from a follower.
 * @param {{host: string, port: number}[]} nodes
 * @param {string} cluster
 * @param {string} tenant
 * @param {string} token
 */
export async function connect(nodes, cluster, tenant, token) {
  /** @param {"master" | "slave-master"} role */
  async function open(role) {
    const client = new Redis({
      sentinels: nodes, name: cluster, role, lazyConnect: true,
      username: tenant, password: token, sentinelUsername: tenant, sentinelPassword: token,
      connectTimeout: 1000, sentinelCommandTimeout: 1000, commandTimeout: 3000,
      socketTimeout: 3000, // hangs up on a frozen node, which commandTimeout does not
      autoResendUnfulfilledCommands: false,
      enableOfflineQueue: false,
      reconnectOnError: error => /^(READONLY|MASTERDOWN|LOADING)/.test(error.message),
    });
    client.on("error", error => console.error(error.message));
    await client.connect();
    return client;
  }
  return { leader: await open("master"), follower: await open("slave-master") };
}
