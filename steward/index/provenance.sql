-- Keyed hashes of each source's title and file digests, to find the same source in another episode.
CREATE TABLE source_keys (key TEXT, episode TEXT, iri TEXT, PRIMARY KEY (episode, iri, key)) WITHOUT ROWID;
CREATE INDEX source_keys_by_key ON source_keys (key);
CREATE TABLE source_salt AS SELECT hex(randomblob(16)) AS salt;
