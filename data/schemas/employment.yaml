abuse: [0, 1]
unemrate: {min: 0, max: 30, decimals: 1}
age: {min: 14, max: 100}
educ: {min: 0, max: 25}
married: [0, 1]
famsize: {min: 1, max: 30}
white: [0, 1]
exhealth: [0, 1]
vghealth: [0, 1]
goodhealth: [0, 1]
fairhealth: [0, 1]
northeast: [0, 1]
midwest: [0, 1]
south: [0, 1]
centcity: [0, 1]
outercity: [0, 1]
qrt1: [0, 1]
qrt2: [0, 1]
qrt3: [0, 1]
beertax: {min: 0, max: 5, decimals: 3}
cigtax: {min: 0, max: 100, decimals: 1}
ethanol: {min: 0, max: 10, decimals: 3}
mothalc: [0, 1]
fathalc: [0, 1]
livealc: [0, 1]
employ: [0, 1]
