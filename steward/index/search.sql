-- Revision 4. Raise it when the analysis of text changes: any edit of a schema file makes every index rebuild itself.

-- `slot` rises with each indexed episode, and is the high bits of its passages' ids. `title_key` is its normalized title.
CREATE TABLE search_episodes (
    slot INTEGER PRIMARY KEY AUTOINCREMENT, episode TEXT UNIQUE, world_key TEXT,
    language TEXT, title_key TEXT, passage_count INTEGER
);
CREATE INDEX search_episodes_by_world ON search_episodes (world_key, language, passage_count);
CREATE INDEX search_episodes_by_language ON search_episodes (language, passage_count);
CREATE INDEX search_episodes_by_title ON search_episodes (title_key);
CREATE TRIGGER move_search_episode AFTER UPDATE OF world_key ON episodes
BEGIN UPDATE search_episodes SET world_key = new.world_key WHERE episode = new.id; END;

-- One row for each passage. FTS5 only supplies the postings of `terms`, so it stores no positions.
CREATE VIRTUAL TABLE search USING fts5 (
    terms, kind UNINDEXED, item UNINDEXED, text UNINDEXED, file UNINDEXED, line UNINDEXED, attribute UNINDEXED,
    value UNINDEXED, tokenize = 'ascii', detail = none, columnsize = 0
);
