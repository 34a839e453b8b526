year: {min: 1978, max: 2016}
gender: [female, male]
nativeBorn: {categories: [no, yes], missing: true}
age: {min: 18, max: 110, missing: true}
educ: {min: 0, max: 25, missing: true}
vocab: {min: 0, max: 10, missing: true}
