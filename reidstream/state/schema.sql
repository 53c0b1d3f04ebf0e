-- Every `padding` column keeps the columns after it erasable: see `database.padding`.

-- One row: the newest event, which outlives it so that no number is used twice, and the model in use.
CREATE TABLE progress (seq INTEGER NOT NULL, time REAL, model INTEGER);
INSERT INTO progress VALUES (0, NULL, NULL);

-- The matcher's memory. Only the matcher knows what is in a value.
CREATE TABLE records (key TEXT PRIMARY KEY, padding BLOB NOT NULL, value BLOB NOT NULL);

-- `body` is the JSON that was emitted. `counterpart` is the track that a match or a merge joined this one to.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    person INTEGER,
    track INTEGER,
    counterpart INTEGER,
    body TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_person ON events (person);
CREATE INDEX events_by_track ON events (track);
CREATE INDEX matches ON events (seq) WHERE counterpart IS NOT NULL;

-- A track, under the person that replaying the events gives it.
CREATE TABLE visits (
    track INTEGER PRIMARY KEY,
    person INTEGER NOT NULL,
    camera TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL NOT NULL,
    ended INTEGER NOT NULL,
    box TEXT NOT NULL
);
CREATE INDEX visits_by_person ON visits (person, since);
CREATE INDEX visits_by_time ON visits (since);
CREATE INDEX in_view ON visits (camera, person) WHERE NOT ended;

-- Everyone with a visit, and when their latest one began.
CREATE TABLE people (person INTEGER PRIMARY KEY, latest REAL NOT NULL);
CREATE INDEX people_by_time ON people (latest);

-- Ids that were merged away, and the id that each goes by now.
CREATE TABLE aliases (alias INTEGER PRIMARY KEY, person INTEGER NOT NULL, time REAL NOT NULL);
CREATE INDEX aliases_by_person ON aliases (person);
CREATE INDEX aliases_by_time ON aliases (time);

-- For each kind of descriptor, the model file and the float32 axes that make its sketches.
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint TEXT NOT NULL UNIQUE,
    axes BLOB NOT NULL,
    file BLOB NOT NULL
);

-- How a visit looked: the block that holds its sketch, and its best picture.
CREATE TABLE looks (track INTEGER PRIMARY KEY, block INTEGER NOT NULL, padding BLOB, thumbnail BLOB);

-- The sketches of about a hundred of one camera's visits.
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY,
    model INTEGER NOT NULL,
    camera TEXT NOT NULL,
    padding BLOB NOT NULL,
    sketches BLOB NOT NULL
);
CREATE INDEX blocks_by_camera ON blocks (model, camera);
