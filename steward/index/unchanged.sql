-- The receipt of the last export from each path, which is valid while everything that `digest` covers is unchanged.
CREATE TABLE cached_receipts (path_hash TEXT PRIMARY KEY, digest TEXT, receipt TEXT);
-- The redacted memory of each episode's newest version, as JSON. An episode with amendments has none.
CREATE TABLE cached_memories (episode TEXT PRIMARY KEY, memory TEXT);

-- Rises with each change of the home's protections.
CREATE TABLE protection_revision AS SELECT 0 AS revision;
CREATE TRIGGER revise_on_protection AFTER INSERT ON protection_keys
BEGIN UPDATE protection_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_removal AFTER DELETE ON protections
BEGIN UPDATE protection_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_tombstone AFTER INSERT ON tombstones
BEGIN UPDATE protection_revision SET revision = revision + 1; END;

-- Both caches were redacted under the protections of their time, and must not outlast them.
CREATE TRIGGER clear_caches AFTER UPDATE ON protection_revision
BEGIN DELETE FROM cached_receipts; DELETE FROM cached_memories; END;
CREATE TRIGGER clear_memory_on_amendment AFTER INSERT ON events WHEN new.event IN ('corrected', 'linked')
BEGIN DELETE FROM cached_memories WHERE episode = new.episode; END;
