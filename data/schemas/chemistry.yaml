gender: [F, M]
age: {min: -24, max: 24}
gcsescore: {min: 0, max: 8, decimals: 3}
score: {min: 0, max: 10}
