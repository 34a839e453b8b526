age: {min: 14, max: 100}
educ: {min: 0, max: 25}
black: [0, 1]
hisp: [0, 1]
marr: [0, 1]
nodegree: [0, 1]
re74: {min: 0, max: 200000, decimals: 2}
re75: {min: 0, max: 200000, decimals: 2}
re78: {min: 0, max: 200000, decimals: 2}
