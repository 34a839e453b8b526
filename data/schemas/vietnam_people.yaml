pharvis: {min: 0, max: 100}
age: {min: 0, max: 110, decimals: 3}
sex: [female, male]
married: [0, 1]
educ: {min: 0, max: 25}
illness: {min: 0, max: 30}
injury: [0, 1]
illdays: {min: 0, max: 365}
actdays: {min: 0, max: 365}
insurance: [0, 1]
lnhhexp: {min: -5, max: 15, decimals: 3}
