e401k: [0, 1]
inc: {min: 0, max: 1000, decimals: 3}
marr: [0, 1]
male: [0, 1]
age: {min: 18, max: 100}
fsize: {min: 1, max: 30}
p401k: [0, 1]
pira: [0, 1]
nettfa: {min: -1000, max: 10000, decimals: 3}
