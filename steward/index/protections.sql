-- Revision 3. The protections of the whole home, as keyed hashes. No table holds protected wording.
CREATE TABLE fingerprint_key (key BLOB);
INSERT INTO fingerprint_key VALUES (randomblob(32));

-- Each statement that a file or source is protected. `starts` is the date of a protection that is not yet in force.
CREATE TABLE protections (episode TEXT, version INTEGER, name TEXT, key TEXT, starts TEXT);
CREATE INDEX protections_by_episode ON protections (episode);
CREATE INDEX protections_by_key ON protections (key);
CREATE INDEX protections_by_start ON protections (starts) WHERE starts IS NOT NULL;
-- The names of the tombstones, which hold the protections of withdrawn episodes and revoked sources.
CREATE TABLE tombstones (episode TEXT PRIMARY KEY);

-- Each distinct protection. `id` rises with time. `episode` names the bag that it was read from.
-- `stale` is set while its fingerprints may disagree with `protections`.
CREATE TABLE protection_keys (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, episode TEXT, stale INTEGER, problem TEXT
);
CREATE INDEX protection_keys_stale ON protection_keys (id) WHERE stale;
CREATE TRIGGER add_protection AFTER INSERT ON protections WHEN new.starts IS NULL
BEGIN INSERT INTO protection_keys (key, stale) SELECT new.key, 1
    WHERE NOT EXISTS (SELECT 1 FROM protection_keys WHERE key = new.key); END;
CREATE TRIGGER remove_protection AFTER DELETE ON protections
BEGIN UPDATE protection_keys SET stale = 1 WHERE key = old.key; END;

CREATE TABLE source_ngrams (hash INTEGER, protection INTEGER, PRIMARY KEY (hash, protection)) WITHOUT ROWID;
CREATE TABLE source_terms (
    hash INTEGER, protection INTEGER, position INTEGER, kind INTEGER, PRIMARY KEY (hash, protection, position)
) WITHOUT ROWID;
CREATE TABLE source_images (protection INTEGER, fingerprint BLOB);

-- The newest protection when each version was archived. Its export has already scanned it for retellings of those.
CREATE TABLE scanned_versions (episode TEXT, version INTEGER, protection INTEGER, PRIMARY KEY (episode, version));

-- Samples of each episode's redacted text, by which a new source finds the episodes that it may affect.
-- `revision` rises whenever the episode is indexed again.
CREATE TABLE sampled_episodes (
    id INTEGER PRIMARY KEY, episode TEXT UNIQUE, revision INTEGER DEFAULT 0, sampled INTEGER DEFAULT 0
);
CREATE INDEX episodes_not_sampled ON sampled_episodes (episode) WHERE NOT sampled;
CREATE TABLE episode_samples (hash INTEGER, episode INTEGER, PRIMARY KEY (hash, episode)) WITHOUT ROWID;

-- The versions that were delivered before a protection of `cause` applied to their content.
CREATE TABLE exposures (cause TEXT, episode TEXT, version INTEGER, PRIMARY KEY (cause, episode, version));
