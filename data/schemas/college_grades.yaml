sat: {min: 400, max: 1600}
tothrs: {min: 0, max: 250}
athlete: [0, 1]
verbmath: {min: 0.25, max: 4, decimals: 3}
hsize: {min: 0, max: 20, decimals: 2}
hsrank: {min: 1, max: 2000}
hsperc: {min: 0, max: 100, decimals: 2}
female: [0, 1]
white: [0, 1]
black: [0, 1]
colgpa: {min: 0, max: 4, decimals: 2}
