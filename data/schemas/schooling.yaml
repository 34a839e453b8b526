smsa66: [no, yes]
smsa76: [no, yes]
nearc2: [no, yes]
nearc4: [no, yes]
ed76: {min: 0, max: 25}
ed66: {min: 0, max: 25}
age76: {min: 14, max: 60}
daded: {min: 0, max: 25, decimals: 2}
nodaded: [no, yes]
momed: {min: 0, max: 25, decimals: 2}
nomomed: [no, yes]
momdad14: [no, yes]
sinmom14: [no, yes]
step14: [no, yes]
south66: [no, yes]
south76: [no, yes]
famed: {min: 1, max: 9}
black: [no, yes]
enroll76: [no, yes]
kww: {min: 0, max: 100, missing: true}
iqscore: {min: 40, max: 200, missing: true}
mar76: {categories: [2, 3, 4, 5, 6, yes], missing: true}
libcrd14: {categories: [no, yes], missing: true}
lwage76: {min: 0, max: 10, decimals: 3}
