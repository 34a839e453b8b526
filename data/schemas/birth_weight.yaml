gestation: {min: 140, max: 360, missing: true}
parity: [0, 1]
age: {min: 12, max: 60, missing: true}
height: {min: 40, max: 90, missing: true}
weight: {min: 60, max: 500, missing: true}
smoke: {categories: [0, 1], missing: true}
bwt: {min: 0, max: 250}
