age: {min: 18, max: 110}
male: [0, 1]
weight: {min: 20, max: 300, decimals: 1, missing: true}
height: {min: 100, max: 230, missing: true}
bmi: {min: 8, max: 100, decimals: 2, missing: true}
status: [0, 1]
