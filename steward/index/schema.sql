-- The index is derived from the journal and the bags, and can be deleted at any time.
-- Every text in it is redacted. Any edit of a schema file makes existing indexes rebuild themselves.
CREATE TABLE journal_position (start INTEGER, end INTEGER, digest TEXT);
INSERT INTO journal_position VALUES (0, 0, '');

-- The newest version of each episode. `seq` and `first_seq` are the journal offsets of its newest and first versions.
CREATE TABLE episodes (
    id TEXT PRIMARY KEY, key TEXT UNIQUE, first_seq INTEGER, seq INTEGER, version INTEGER, at TEXT,
    stated_world TEXT, stated_parent TEXT, parent_key TEXT, parent_path_hash TEXT, stated_commission TEXT,
    -- Derived from the other episodes.
    parent TEXT, world TEXT, world_key TEXT, takes TEXT,
    -- Read from the bag, and redacted.
    title TEXT, opened_at TEXT, provisional INTEGER, items_digest TEXT, problem TEXT,
    -- Identifies the protections of its blocked exports under which it was indexed.
    blocked_digest TEXT,
    delivered INTEGER DEFAULT 0, withdrawn INTEGER DEFAULT 0,
    -- 0 until the story is compared with the world state.
    story_checked INTEGER DEFAULT 0,
    -- NULL until the episode is applied to the world state.
    position INTEGER REFERENCES positions ON DELETE SET NULL
);
CREATE INDEX episodes_by_seq ON episodes (seq);
CREATE INDEX episodes_by_world ON episodes (world_key, first_seq);
CREATE INDEX episodes_by_position ON episodes (position);
CREATE INDEX episodes_unchecked ON episodes (id) WHERE NOT story_checked;
CREATE INDEX episodes_damaged ON episodes (id) WHERE problem IS NOT NULL;
CREATE INDEX episodes_by_parent ON episodes (parent);
CREATE INDEX episodes_by_parent_key ON episodes (parent_key);
CREATE INDEX episodes_by_title ON episodes (title);
CREATE INDEX episodes_by_opening ON episodes (opened_at);
CREATE INDEX episodes_by_takes ON episodes (takes);
CREATE INDEX episodes_undelivered ON episodes (id) WHERE NOT delivered;

CREATE TABLE versions (episode TEXT, version INTEGER, at TEXT, bag TEXT, bytes INTEGER, PRIMARY KEY (episode, version));
CREATE TABLE names (name TEXT, episode TEXT, PRIMARY KEY (name, episode));
CREATE INDEX names_by_episode ON names (episode);
CREATE TABLE paths (path_hash TEXT PRIMARY KEY, episode TEXT, named INTEGER);
CREATE TABLE manuscripts (digest TEXT, episode TEXT, PRIMARY KEY (digest, episode));

CREATE TABLE commissions (
    id TEXT PRIMARY KEY, episode TEXT, world_key TEXT, seq INTEGER, position INTEGER,
    description TEXT, rationale TEXT, done INTEGER
);
CREATE INDEX commissions_by_episode ON commissions (episode);
CREATE INDEX commissions_in_order ON commissions (seq, position);
CREATE INDEX commissions_by_world ON commissions (world_key, seq, position);
CREATE TRIGGER move_commissions AFTER UPDATE OF world_key ON episodes
BEGIN UPDATE commissions SET world_key = new.world_key WHERE episode = new.id; END;
CREATE TABLE queue (id TEXT PRIMARY KEY, state TEXT, claimant TEXT, until TEXT);

-- Journal events that change no other table, such as audits and deliveries.
CREATE TABLE events (seq INTEGER PRIMARY KEY, event TEXT, episode TEXT, line TEXT);
CREATE INDEX events_by_kind ON events (event, episode);
