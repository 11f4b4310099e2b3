-- Revision 3. Raise it when the derivation changes: any edit of a schema file makes every index rebuild itself.

-- The input, as JSON: each episode's redacted recap, items and chapters. `item_ids` has every id by which an item
-- can be cited, and `decisions` the links that a person recorded.
CREATE TABLE contents (episode TEXT PRIMARY KEY, recap TEXT, items TEXT, chapters TEXT);
CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY, episode TEXT, item TEXT, relation TEXT, other_episode TEXT, other_item TEXT,
    actor TEXT, at TEXT
);
CREATE INDEX decisions_by_episode ON decisions (episode);
CREATE INDEX decisions_by_other ON decisions (other_episode);
CREATE TABLE item_ids (episode TEXT, cited_id TEXT, item TEXT, PRIMARY KEY (episode, cited_id, item)) WITHOUT ROWID;

-- The order in which a world's episodes are applied. `id` rises with (opened_at, seq, depth), whose first two parts
-- are maxima over the ancestry. `tree` is the root's position. `branch` is the first position of an unforked run of
-- sequels, and `ancestry` maps each earlier branch on the path from the root to its last position on that path.
CREATE TABLE positions (
    id INTEGER PRIMARY KEY, episode TEXT, world_key TEXT, opened_at TEXT, seq INTEGER, depth INTEGER,
    tree INTEGER, branch INTEGER, ancestry TEXT
);
CREATE INDEX positions_by_world ON positions (world_key);
CREATE INDEX positions_in_order ON positions (world_key, opened_at, seq, depth);
CREATE INDEX positions_by_branch ON positions (tree, branch);

-- Deleting a position deletes everything derived at it, and leaves its episode pending.
CREATE TRIGGER invalidate_state AFTER UPDATE OF parent, world_key, opened_at, items_digest ON episodes
WHEN (old.parent, old.world_key, old.opened_at, old.items_digest)
    IS NOT (new.parent, new.world_key, new.opened_at, new.items_digest)
BEGIN
    DELETE FROM positions WHERE world_key = old.world_key AND id >= old.position;
    -- An episode that joins the world of its sequels must be applied before them.
    DELETE FROM positions WHERE world_key = new.world_key
        AND id >= (SELECT min(position) FROM episodes WHERE parent = new.id AND +world_key = new.world_key);
END;
-- A decision is applied with the later of its two episodes.
CREATE TRIGGER invalidate_decided AFTER INSERT ON decisions BEGIN
    DELETE FROM positions WHERE world_key = (SELECT world_key FROM episodes WHERE id = new.episode)
        AND id >= (SELECT max(position) FROM episodes WHERE id IN (new.episode, new.other_episode));
END;

-- A row holds from `since` until `until`, the first position that ends it. On one branch, `links` decides instead.
-- A row with `until` = `since`, such as a repeat or a payoff, never holds. A repeat names its `original` row.
CREATE TABLE state (
    id INTEGER PRIMARY KEY, world_key TEXT, episode TEXT,
    since INTEGER REFERENCES positions ON DELETE CASCADE, until INTEGER REFERENCES positions ON DELETE SET NULL,
    kind TEXT, item TEXT, text TEXT, file TEXT, line INTEGER, key TEXT, status TEXT, entity TEXT, attribute TEXT,
    original INTEGER, weight REAL, terms TEXT
);
CREATE INDEX state_by_since ON state (since, item);
CREATE INDEX state_by_until ON state (until) WHERE until IS NOT NULL;
CREATE INDEX state_by_kind ON state (kind, world_key);
CREATE INDEX state_current ON state (kind, world_key, until) WHERE until IS NULL;
CREATE INDEX state_by_key ON state (key, kind, world_key, until) WHERE key IS NOT NULL;
CREATE INDEX state_by_entity ON state (entity, attribute, world_key, until) WHERE entity IS NOT NULL;
CREATE INDEX state_deaths ON state (world_key) WHERE status = 'dead';

-- An inverted index of `state.terms`.
CREATE TABLE terms (world_key TEXT, term TEXT, row INTEGER, PRIMARY KEY (world_key, term, row)) WITHOUT ROWID;
CREATE TRIGGER insert_terms AFTER INSERT ON state WHEN new.terms IS NOT NULL
BEGIN INSERT INTO terms SELECT new.world_key, value, new.id FROM json_each(new.terms); END;
CREATE TRIGGER delete_terms AFTER DELETE ON state WHEN old.terms IS NOT NULL BEGIN
    DELETE FROM terms WHERE world_key = old.world_key AND term IN (SELECT value FROM json_each(old.terms))
        AND row = old.id;
END;

CREATE TABLE links (
    since INTEGER REFERENCES positions ON DELETE CASCADE, source INTEGER, relation TEXT, target INTEGER, basis TEXT,
    ends INTEGER AS (relation IN ('replaces', 'settles') AND basis != 'proposal')
);
CREATE INDEX links_by_since ON links (since);
CREATE INDEX links_by_target ON links (target);
CREATE INDEX links_proposed ON links (since) WHERE basis = 'proposal';
CREATE TRIGGER end_state AFTER INSERT ON links WHEN new.ends
BEGIN UPDATE state SET until = new.since WHERE id = new.target AND until IS NULL; END;

-- Links to an episode that had not been applied yet. They are added when it is.
CREATE TABLE forward_links (
    source INTEGER REFERENCES state ON DELETE CASCADE, relation TEXT, episode_key TEXT, cited_id TEXT
);
CREATE INDEX forward_links_by_source ON forward_links (source);
CREATE INDEX forward_links_by_episode ON forward_links (episode_key);
