-- `skerry run xor --seed 1 --generations 12`, as version 1 stored it, less its checkpoints.
-- Never change this file: later releases must open it.
PRAGMA application_id = 1936421497;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE checkpoints (id INTEGER, part INTEGER, bytes BLOB, PRIMARY KEY (id, part));
CREATE TABLE events (
    generation INTEGER, island INTEGER, evaluations INTEGER, kind TEXT, json TEXT
);
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO "facts" VALUES('version','"0.1.0"');
INSERT INTO "facts" VALUES('brief','{"name":"xor","kind":"function","identity":"5a26cffc48c58c2b84c5dee936aa88d7","interface":{"inputs":[{"name":"a","center":0.5,"scale":2.0},{"name":"b","center":0.5,"scale":2.0}],"outputs":[{"name":"a xor b","center":0.5,"scale":0.5}]},"memory":false,"minimize":true,"best":0.0,"noisy":null,"examined":false,"patience":20000,"unit":"score","facts":{}}');
INSERT INTO "facts" VALUES('recipe','{"task": "xor", "settings": {}, "origin": null, "directory": "/project"}');
INSERT INTO "facts" VALUES('settings','{"seed":1,"algorithm":"auto","population":null,"islands":null,"opening":null,"migration":{"topology":"ring","interval":100,"migrants":2,"peer_seconds":1.0},"island":{},"parallel":null,"max_links":2000000,"timeout":3600.0,"give_up":true,"gnarl":{"max_hidden":10,"max_links":60,"initial_weight":1.0,"function":"tanh","noise":1.0,"biases":false,"add_nodes":{"probability":0.1,"least":1,"most":3},"delete_nodes":{"probability":0.1,"least":1,"most":3},"add_links":{"probability":0.5,"least":1,"most":5},"delete_links":{"probability":0.3,"least":1,"most":5},"fmax":null,"train":0.0},"gannag":{"max_layers":3,"max_width":null,"max_hidden":null,"function":"any","pressure":4,"elite":2,"size_penalty":0.0,"crossover":0.5,"region":0.6,"mutations":5,"add_neurons":0.2,"train":0.25,"stop_error":0.0}}');
INSERT INTO "facts" VALUES('limits','{"generations":12,"evaluations":null,"time":null,"target_score":null}');
INSERT INTO "facts" VALUES('placement','{"workers":0,"listen":null,"address_file":null,"peer":[],"dask":null,"out":"v1","dashboard":false,"resume":false}');
INSERT INTO "facts" VALUES('progress','{"evaluations":96,"generations":12,"seconds":0.08400838800116617,"failures":0,"immigrants":0,"score":0.6401973058285169,"neurons":0,"links":2}');
INSERT INTO "facts" VALUES('workers','[{"name": "this process", "host": "laptop", "evaluations": 96, "per_second": 4919.344024306335, "utilisation": 1.0, "failures": 0, "overdue_seconds": 0.0}]');
INSERT INTO "facts" VALUES('remarks','[]');
INSERT INTO "facts" VALUES('exhibit','{}');
INSERT INTO "facts" VALUES('result','{"score":0.6401973058285169,"standard_error":null,"solved":false,"ending":"generations","evaluations":96,"generations":12,"seconds":0.08400838800116617,"neurons":0,"links":2,"failures":0,"immigrants":0,"seed":1,"digest":"83a888d81ac3e870","run":"v1"}');
INSERT INTO "facts" VALUES('command','"skerry run xor --seed 1 --generations 12"');
INSERT INTO "facts" VALUES('ancestry','{"add_link":2,"tune":4}');
CREATE TABLE front (links INTEGER PRIMARY KEY, score REAL, network TEXT);
INSERT INTO "front" VALUES(2,6.40197305828516860515e-01,'{"format": "skerry-network", "version": 1, "interface": {"inputs": [{"name": "a", "center": 0.5, "scale": 2.0}, {"name": "b", "center": 0.5, "scale": 2.0}], "outputs": [{"name": "a xor b", "center": 0.5, "scale": 0.5}]}, "neurons": [{"x": 0.0, "y": 0.25, "bias": 0.0, "rate": 0.009999999776482582, "bias_rate": 0.009999999776482582, "momentum": 0.8999999761581421, "function": "identity", "age": 0}, {"x": 0.0, "y": 0.75, "bias": 0.0, "rate": 0.009999999776482582, "bias_rate": 0.009999999776482582, "momentum": 0.8999999761581421, "function": "identity", "age": 0}, {"x": 1.0, "y": 0.5, "bias": 0.0, "rate": 0.009999999776482582, "bias_rate": 0.009999999776482582, "momentum": 0.8999999761581421, "function": "tanh", "age": 0}], "links": [{"source": 0, "target": 2, "weight": -0.008230561390519142, "delay": 0, "age": 0}, {"source": 1, "target": 2, "weight": -0.011384773999452591, "delay": 0, "age": 0}]}');
CREATE TABLE history (
    generation INTEGER, island INTEGER, evaluations INTEGER, seconds REAL, champion REAL,
    best REAL, median REAL, neurons INTEGER, links INTEGER, failures INTEGER,
    PRIMARY KEY (generation, island)
) WITHOUT ROWID;
INSERT INTO "history" VALUES(1,0,4,7.36919160008255857974e-02,1.55589665784922326352e+00,1.55589665784922326352e+00,1.55589665784922326352e+00,0,2,0);
INSERT INTO "history" VALUES(2,0,13,0.0756333290009934,7.87125696962789223043e-01,7.87125696962789223043e-01,1.03509223776409342576e+00,0,2,0);
INSERT INTO "history" VALUES(3,0,22,7.64359430013428209349e-02,0.689454276529719,0.689454276529719,9.24612012673074246116e-01,0,2,0);
INSERT INTO "history" VALUES(4,0,30,7.68877920008890214376e-02,0.689454276529719,7.07116384954176613319e-01,8.95616201924919752563e-01,0,2,0);
INSERT INTO "history" VALUES(5,0,39,7.7398528001140221022e-02,6.40197305828516860515e-01,6.40197305828516860515e-01,7.75447110251025861771e-01,0,2,0);
INSERT INTO "history" VALUES(6,0,47,7.77587290012888843193e-02,6.40197305828516860515e-01,6.69071767036620301816e-01,7.30901134033138610845e-01,0,2,0);
INSERT INTO "history" VALUES(7,0,55,7.81092450015421491116e-02,6.40197305828516860515e-01,6.54101412695368367167e-01,6.93955166991399918785e-01,0,2,0);
INSERT INTO "history" VALUES(8,0,63,7.84804020013325498439e-02,6.40197305828516860515e-01,6.44495437977111507166e-01,0.699525909597738,0,2,0);
INSERT INTO "history" VALUES(9,0,72,8.29619880014433874748e-02,6.40197305828516860515e-01,0.642457557549383,0.670009503747085,0,2,0);
INSERT INTO "history" VALUES(10,0,80,8.33534350012996583245e-02,6.40197305828516860515e-01,0.64427908211358,6.48993836198186846431e-01,0,2,0);
INSERT INTO "history" VALUES(11,0,88,8.36854130011488450691e-02,6.40197305828516860515e-01,6.42756923593589268861e-01,6.47100393585499866766e-01,0,2,0);
INSERT INTO "history" VALUES(12,0,96,8.39993040017361636273e-02,6.40197305828516860515e-01,6.40819714233866410957e-01,6.4835055266283980746e-01,0,2,0);
COMMIT;
