year: {min: 1994, max: 2006}
workstat: {categories: [keeping house, other, retired, school, temp not working, 'unempl, laid off', working fulltime, working parttime], missing: true}
prestige: {min: 0, max: 100, missing: true}
divorce: {categories: [no, yes], missing: true}
widowed: {categories: [iap, yes], missing: true}
educ: {min: 0, max: 25, missing: true}
reg16: [e. nor. central, e. sou. central, foreign, middle atlantic, mountain, new england, pacific, south atlantic, w. nor. central, w. sou. central]
babies: {min: 0, max: 10, missing: true}
preteen: {min: 0, max: 10, missing: true}
teens: {min: 0, max: 10, missing: true}
income: {categories: [$1000 to 2999, $10000 - 14999, $15000 - 19999, $20000 - 24999, $25000 or more, $3000 to 3999, $4000 to 4999, $5000 to 5999, $6000 to 6999, $7000 to 7999, $8000 to 9999, lt $1000], missing: true}
region: [e. nor. central, e. sou. central, middle atlantic, mountain, new england, pacific, south atlantic, w. nor. central, w. sou. central]
attend: {categories: [2-3x a month, every week, lt once a year, more thn once wk, never, nrly every week, once a month, once a year, sevrl times a yr], missing: true}
owngun: {categories: [iap, yes], missing: true}
tvhours: {min: 0, max: 24, missing: true}
mothfath16: {categories: [0, 1], missing: true}
black: [0, 1]
female: [0, 1]
unem10: {categories: [0, 1], missing: true}
vhappy: [0, 1]
