// The view of a sharded cluster's shards and nodes. shard_survey.h describes what it is given.
import {ask, isRead} from "./api.js";
import {make} from "./dom.js";
import {count, duration} from "./format.js";
import {live} from "./live.js";
import {card, cell, head, listed, note, pill, table} from "./widgets.js";

/** @import {Visit} from "./live.js" */
/**
 * @typedef {Record<string, string>} Fields
 * @typedef {{address: string, info?: Fields & {shard_move?: Fields}, error?: string}} Peer
 * @typedef {{name: string, has_catalog: boolean, drained: boolean, slots: number, ranges: number[][],
 *   nodes: Peer[]}} Shard
 * @typedef {{shards: import("./api.js").Part<Shard[]>}} Survey
 * @typedef {{fields: Fields, remote: boolean, address: string}} Line What a leader says of one follower.
 */

const RANGES_SHOWN = 6;
/** @type {Record<string, string>} */
const STAGES = {
  copying: "copying them to",
  frozen: "holding their writes, to switch them to",
  released: "switched to",
  deleting: "deleting its copy; they are now on",
  aborted: "staying here, after a failed move to",
  importing: "receiving them from",
  confirmed: "has them all, and awaits the switch from",
  discarding: "discarding them, after a failed move from",
};

/** @param {Shard} shard */
const leaderOf = shard => shard.nodes.find(node => node.info?.role === "master" && node.info.shard_name === shard.name);

/** @param {Shard} shard */
const isRetired = shard => shard.drained && shard.slots === 0 && !shard.has_catalog;

/**
 * Null if it serves, and reaches all that it needs.
 * @param {Shard} shard
 */
function faultOf(shard) {
  const info = leaderOf(shard)?.info;
  if (!info) return shard.nodes.some(node => node.info) ? "no leader" : "unreachable";
  if (info.shard_withheld) return "withheld";
  if (info.stale === "1") return "stale";
  return info.shard_error ? "serving, with an error" : null;
}

/** @param {Shard} shard */
function slotsText({slots, ranges}) {
  const shown = ranges.slice(0, RANGES_SHOWN).map(([first, last]) => (first === last ? first : `${first}–${last}`));
  const more = ranges.length > RANGES_SHOWN ? `, and ${ranges.length - RANGES_SHOWN} more ranges` : "";
  return `${count(slots)} slots${slots ? `: ${shown.join(", ")}${more}` : ""}`;
}

/** @param {Fields} move */
function moveText(move) {
  const facts = [
    `Slots ${move.first}–${move.last}: ${STAGES[move.stage]} shard ${move.peer}`,
    Number(move.records) > 0 && `${count(Number(move.records))} records sent`,
    Number(move.idle_ms) >= 2000 && `no progress for ${duration(Number(move.idle_ms))}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

/**
 * In this region or another.
 * @param {Peer | undefined} leader
 * @returns {Line[]}
 */
function followersOf(leader) {
  return Object.entries(leader?.info ?? {})
    .filter(([key]) => /^(slave|remote)\d+$/.test(key))
    .map(([key, value]) => {
      const fields = /** @type {Fields} */ (value);
      return {
        fields,
        remote: key.startsWith("remote"),
        address: `${fields.ip.includes(":") ? `[${fields.ip}]` : fields.ip}:${fields.port}`,
      };
    });
}

/**
 * @param {Fields | undefined} info
 * @param {Line | undefined} line
 */
function lagText(info, line) {
  const batches = line?.fields.behind ?? info?.lag_batches;
  return [
    batches !== undefined && `${count(Number(batches))} batches behind`,
    info?.lag_ms && (info.lag_ms === "-1" ? "not yet caught up" : duration(Number(info.lag_ms))),
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {Peer} node
 * @param {Line | undefined} line
 */
function nodeRow({address, info, error}, line) {
  const role = error
    ? pill("no answer", "bad")
    : info?.role === "master"
      ? pill("leader", "good")
      : pill(line?.remote ? "remote follower" : "follower");
  const troubles = [
    error,
    info?.shard_withheld && `withheld: ${info.shard_withheld}`,
    info?.shard_error,
    info?.cluster_error,
    info?.stale === "1" && "refuses reads, as it may be over 5 s behind",
    info?.master_link_status === "down" && `no link to a leader: ${info.master_link_error}`,
    line && line.fields.state !== "online" && `the leader has it as ${line.fields.state}`,
    Number(info?.shard_catalog_lag_ms) >= 2000 &&
      `behind the catalog for ${duration(Number(info?.shard_catalog_lag_ms))}`,
  ];
  return [
    cell(address),
    cell(role),
    cell(lagText(info, line)),
    make("td", "trouble bad", [...new Set(troubles.filter(Boolean))].join("; ")),
  ];
}

/** @param {Shard} shard */
function shardPanel(shard) {
  const leader = leaderOf(shard);
  const fault = faultOf(shard);
  const lines = followersOf(leader);
  /** @type {(line: Line, node: Peer) => boolean} */
  const isOf = (line, node) => line.fields.node === node.info?.node || line.address === node.address;
  const rows = [
    ...shard.nodes.map(node =>
      nodeRow(
        node,
        lines.find(line => isOf(line, node)),
      ),
    ),
    ...lines.filter(line => !shard.nodes.some(node => isOf(line, node))).map(line => nodeRow(line, line)),
  ];
  const pills = [
    fault ? pill(fault, isRetired(shard) ? "" : "bad") : pill("serving", "good"),
    shard.has_catalog && pill("catalog", "cool"),
    shard.drained && pill(shard.slots ? "draining" : "drained", "hot"),
    leader?.info?.connected_slaves === "0" && pill("no follower", "hot"),
  ];
  const move = leader?.info?.shard_move;
  const panel = make(
    "div",
    "shard",
    make("div", "facts", make("h3", "", shard.name), ...pills, make("span", "quiet", slotsText(shard))),
    ...(move ? [make("p", "move hot", moveText(move))] : []),
    rows.length ? table([], rows) : note("None of its nodes is running."),
  );
  panel.dataset.shard = shard.name;
  return panel;
}

/** @param {Visit} visit */
export const shardsView = visit => [
  card(
    head("Shards"),
    live(
      visit,
      "shards",
      signal => ask("shards", {}, signal),
      /** @param {Survey} survey */
      ({shards}) => listed(shards, {what: "shards"}, all => [make("div", "pair", ...all.map(shardPanel))]),
    ),
  ),
];

/**
 * Names the shards whose latest claims the catalog may lack.
 * @param {Visit} visit
 */
export function unheardNote(visit) {
  return (
    visit.sharded &&
    live(
      visit,
      "unheard",
      signal => ask("shards", {}, signal),
      /** @param {Survey} survey */ ({shards}) => {
        const names = (isRead(shards) ? shards : [])
          .filter(shard => !shard.has_catalog && !isRetired(shard) && faultOf(shard))
          .map(shard => shard.name);
        return [
          names.length > 0 && make("p", "bad", `These counts may lack the latest claims on shard ${names.join(", ")}.`),
        ];
      },
    )
  );
}
