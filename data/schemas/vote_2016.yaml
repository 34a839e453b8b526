age: {min: 18, max: 110}
female: [0, 1]
collegeed: [0, 1]
racef: [Asian, Black, Hispanic, Middle Eastern, Mixed, Native American, Other, White]
famincr: {min: 1, max: 12, missing: true}
ideo: {min: 1, max: 5, missing: true}
pid7na: {min: 1, max: 7, missing: true}
bornagain: {categories: [0, 1], missing: true}
religimp: {min: 1, max: 4, missing: true}
churchatd: {min: 1, max: 6, missing: true}
prayerfreq: {min: 1, max: 7, missing: true}
angryracism: {min: 1, max: 5, missing: true}
whiteadv: {min: 1, max: 5, missing: true}
fearraces: {min: 1, max: 5, missing: true}
racerare: {min: 1, max: 5, missing: true}
votetrump: {categories: [0, 1], missing: true}
